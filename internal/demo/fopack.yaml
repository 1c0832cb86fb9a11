# What CMake passes to the engine's packager, and how releases are signed.
# Packs, directory names and the version come from the main config.
main_config: Game.fomain
dev_name: Game      # starts the names of the build's files
nice_name: MyGame   # names the files that players see
inputs: [Output]    # holds Binaries/ and the bake

profiles:
  # fopack build
  release:
    config: PublicGame   # a [SubConfig] of the main config
    packages:
      # Raw keeps the directory, and Wix makes an installer.
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip+Wix}
      - {target: Client, platform: Linux, arch: x64, pack: Raw+TarGz}
      # The server also holds both clients' runtimes, to send as updates.
      # Headless adds the one without a window, which "fopack deploy" runs.
      - {target: Server, platform: Linux, arch: x64, pack: Raw+TarGz+Headless}
    # These keys were made for this demo, and have no password. For a real
    # release, run "fopack keygen" and get a code-signing certificate.
    sign:
      key: keys/release.key
      authenticode:
        key: keys/code.key
        certificate: keys/code-chain.pem
        timestamp: none   # a real release lists its RFC 3161 servers here
    # What "fopack verify" believes. Trust never comes from the release itself.
    trust:
      key: keys/release.pub
      authenticode_roots: keys/root.pem

  # fopack build --profile dev: needs no keys
  dev:
    config: LocalTest
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw}
