name: mlflow
experiment: textcnn
log_model: true
send_texts: false
