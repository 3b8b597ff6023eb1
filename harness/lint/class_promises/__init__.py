"""Layer 3: does its text keep the promises of its class?"""
