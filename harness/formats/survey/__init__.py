"""The forms of the report of `survey`. Each module is one."""
