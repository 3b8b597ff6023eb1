"""The one proxy through which a run meets the web: the case's own pages, and reads of the hosts that it lists."""
