name: mlflow # mlflow.db in the working folder, or the server at MLFLOW_TRACKING_URI.
experiment: textcnn
log_model: true
send_texts: false # Whether a server may receive the texts of your rows.
