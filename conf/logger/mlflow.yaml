# Needs the mlflow extra. A run for each network, and one named `results`.
kind: mlflow
experiment_name: stepfinder
tracking_uri: ${oc.env:MLFLOW_TRACKING_URI,"sqlite:///${output_dir}/mlflow.db"}
run_name: null  # put before each run's name
