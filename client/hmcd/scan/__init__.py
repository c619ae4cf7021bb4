"""Makes and runs the runs of a scan or of replicas. `hmcctl scan` is its command line."""
