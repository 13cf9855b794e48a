"""Training RBMs and DBNs on images, and holding each layer against the random energy model."""

CARDS = ("machines",)
OTHERS = ()
