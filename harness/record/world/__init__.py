"""The throwaway repository, origin and home folder of a run."""
