"""The steps of revision 0004. Like a revision, none may change once it is released."""
