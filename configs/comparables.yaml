# The default model. Options left out follow the number of sales; see --model.help ComparablesCNN.
model:
  class_path: hpnet.training.ComparablesCNN
