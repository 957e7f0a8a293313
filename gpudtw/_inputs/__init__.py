"""The only place where options and series are checked, and where results get the caller's form."""
