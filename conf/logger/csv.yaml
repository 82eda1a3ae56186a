# Each network's curves go to output_dir/curves, and all to epochs.csv. So do the other loggers'.
kind: csv
