# Programs that only the tests need.
name: fanfare-tests
channels:
  - conda-forge
dependencies:
  - seaweedfs
  - docker-compose
