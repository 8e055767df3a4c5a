# For jobs that run no neural network: downloads, data, graphs, baselines, tables and figures.
# Versions follow pins.txt. The library itself needs no install: analysis.post-deploy.sh points to it.
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - pip:
      - anndata==0.14.0
      - autorank==1.3.0
      - beautifulsoup4==4.15.0
      - filelock==4.7.0
      - google-genai==3.12.0
      - h5py==3.16.0
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - lifelines==0.30.3
      - matplotlib==3.11.2
      - narwhals==2.31.0
      - networkx==3.7
      - numpy==2.6.0
      - pandas==2.3.3
      - pgmpy==1.1.2
      - platformdirs==4.16.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - ruamel-yaml==0.19.1
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.18.1
      - sparqlwrapper==2.0.0
      - tenacity==9.1.4
      - tqdm==4.70.2
      - urllib3==2.8.1
      - xopen==2.1.0
