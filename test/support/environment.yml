# Programs that only the tests need.
name: fanfare-tests
channels:
  - conda-forge
dependencies:
  - seaweedfs
  - docker-compose
  - openssh
  - rclone
  # pyftpdlib needs modules that later versions dropped.
  - python=3.11
  - pyftpdlib
  - pyopenssl
