"""Layer 1: will it load, as its author meant?"""
