"""What the commands that analyse users' data write."""

CARDS = ()
OTHERS = ("measure", "measure_table", "compare", "msr", "select", "cluster")
