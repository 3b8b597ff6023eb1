"""Layer 3: does its text ask for more than its class allows? These rules load only if something has a class."""
