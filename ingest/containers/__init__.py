"""From bytes to tables: compression, encodings, delimited text, JSON, Parquet and workbooks."""
