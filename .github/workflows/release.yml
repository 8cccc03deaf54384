# Builds the images, the chart and the wheel: see docs/guides/images.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        run: |
          require() {
            if ! grep -qxF "$2" "$1"; then
              echo "::error::For the tag $GITHUB_REF_NAME, $1 must have the line: $2"
              exit 1
            fi
          }
          require pyproject.toml "version = \"${GITHUB_REF_NAME#v}\""
          require charts/reelcheck/Chart.yaml "version: ${GITHUB_REF_NAME#v}"
          require charts/reelcheck/Chart.yaml "appVersion: ${GITHUB_REF_NAME#v}"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v4
      - run: helm package charts/reelcheck --destination dist
      - run: python -m pip wheel --no-deps --wheel-dir dist .
      - uses: actions/upload-artifact@v4
        with:
          name: chart-and-wheel
          path: dist
          if-no-files-found: error

  images:
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      matrix:
        image: [operator, worker]
    env:
      IMAGE: ${{ matrix.image }}
      IMAGE_PREFIX: ${{ vars.IMAGE_PREFIX }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for the worker's layers
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: make "image-$IMAGE" "check-image-$IMAGE" "IMAGE_PREFIX=$IMAGE_PREFIX"
      - name: Push the image
        if: vars.IMAGE_PREFIX != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          buildah login --username "$REGISTRY_USER" --password-stdin "${IMAGE_PREFIX%%/*}" <<< "$REGISTRY_PASSWORD"
          buildah push "${IMAGE_PREFIX}reelcheck-$IMAGE:${GITHUB_REF_NAME#v}"
