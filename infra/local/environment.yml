name: fanfare
channels:
  - conda-forge
dependencies:
  - nodejs=24
  - postgresql=18
  - redis-server=8
  - temporalio-cli=1.7.0
  - mailpit=1.30
  - openjdk=21
  - maven=3.9
