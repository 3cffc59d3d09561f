// Image packs static binaries into one OCI archive, with no container engine.
//
//	image NAME ARCHIVE ARCH=BINARY...
//
// Each binary becomes /zaroz, the entrypoint and only file of the image for linux/ARCH. The same input
// gives the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	err := errors.New("usage: image NAME ARCHIVE ARCH=BINARY")
	if len(os.Args) > 3 {
		err = pack(os.Args[1], os.Args[2], os.Args[3:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func pack(name, archive string, binaries []string) error {
	// The kubelet asks containerd for the name in its long form.
	ref, err := reference.ParseDockerRef(name)
	if err != nil {
		return fmt.Errorf("image name %q: %w", name, err)
	}
	tagged, ok := ref.(reference.Tagged)
	if !ok {
		return fmt.Errorf("image name %q: give a tag, not a digest", name)
	}
	var index v1.ImageIndex = empty.Index
	for _, pair := range binaries {
		arch, binary, _ := strings.Cut(pair, "=")
		image, err := imageOf(arch, binary)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}

	dir, err := os.MkdirTemp("", "zaroz-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := folder.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name": ref.String(), "org.opencontainers.image.ref.name": tagged.Tag(),
	})); err != nil {
		return err
	}
	packed, err := tarOf(os.DirFS(dir))
	if err != nil {
		return err
	}
	return os.WriteFile(archive, packed, 0o644)
}

func imageOf(arch, binary string) (v1.Image, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	if err := errors.Join(add(w, "zaroz", 0o755, content), w.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil },
		tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/zaroz"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// tarOf leaves out the times and owners that [tar.Writer.AddFS] would record.
func tarOf(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		return errors.Join(err, add(w, path, 0o644, content))
	})
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func add(w *tar.Writer, name string, mode int64, content []byte) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := w.Write(content)
	return err
}
