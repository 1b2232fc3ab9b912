"""The steps of revision 0003. Like a revision, none may change once it is released."""
