"""`init`: the first files of a manifest repository."""
