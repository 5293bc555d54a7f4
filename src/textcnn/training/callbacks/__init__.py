"""The Lightning callbacks of textcnn's own fits."""
