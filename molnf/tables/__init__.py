"""Chemists' files as streams of records: `read.open_table` in, `write.open_writer` out."""
