"""`harness gauntlet`: scenarios that grow harder by tier."""
