name: adam
lr: null # 0.001, or 0.0005 for Zhang's networks.
eps: 1.0e-8
l2: 0.0 # Adds this times the squares of a char-CNN's embedding and filters to the loss.
halve_every: null # Epochs between halvings of the rate, of which there are at most ten.
decay: false # Lower the rate in a straight line, to 0 at the last step.
