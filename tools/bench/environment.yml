# The peers that `./dev bench` measures, and what exports its models.
name: weir-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2
  - pytorch-cpu
  - torchvision
  - timm
  - transformers=5
  - huggingface_hub
  - pip
  - pip:
      # Its makers' own build, which is the one that users would compare with.
      - onnxruntime
      - openvino
      # conda-forge pairs PyTorch 2.10 with onnxscript 0.5, and their ResNet exports are wrong.
      - onnxscript>=0.7
      - onnx
