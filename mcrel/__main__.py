from mcrel.cli import main

main()
