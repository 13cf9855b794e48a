"""What all parts share: checks of arguments, errors, random streams, and the tables of quantities and of status."""
