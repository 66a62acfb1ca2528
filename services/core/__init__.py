"""The open desk: configuration, access, worker loops, HTTP serving and exports."""
