"""The ways to start a flow: the command line, work pools and schedules."""
