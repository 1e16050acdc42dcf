"""Reading letters and postings from files, as people type and save them."""
