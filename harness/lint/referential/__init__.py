"""Layer 2: does all that it names exist?"""
