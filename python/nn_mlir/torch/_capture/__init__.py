"""From Dynamo's graph to computations, with cuts where PyTorch must run a node itself."""
