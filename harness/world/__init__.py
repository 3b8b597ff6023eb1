"""The throwaway world of a run: its folders, its repository, the installed toolkit and its one socket."""
