package archive

import (
	"archive/tar"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// tarBytesPerEntry allows for a header, an extended header and their padding.
const tarBytesPerEntry = 2048

// listTar copies the files' content to a spool, since a tar file can be read only in order.
func (u *Unpacker) listTar(file Node, magic []byte) (nodes []Node, err error) {
	source, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	stream, err := decompress(source, magic)
	if err != nil {
		return nil, damaged(err)
	}
	spool, err := u.tempFile()
	if err != nil {
		return nil, err
	}
	// The quota stops a bomb made of headers, which declare no size.
	allowed := u.MaxBytes - u.bytes + int64(u.MaxEntries-u.entries+1)*tarBytesPerEntry
	reader := tar.NewReader(&meteredStream{stream, quota{allowed, u.tooLarge()}})

	for offset := int64(0); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nodes, nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, damaged(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if len(header.Name) > maxPath {
			return nil, fmt.Errorf("it holds a path longer than the limit of %d bytes", maxPath)
		}
		node := Node{Name: strings.Clone(header.Name), Kind: kindOf(header.FileInfo().Mode()), Size: header.Size, open: section(spool, offset, header.Size)}
		if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
			target := strings.NewReader(linkTarget(header))
			node.Kind, node.Size, node.open = Link, target.Size(), section(target, 0, target.Size())
		}
		if nodes, err = u.addEntry(nodes, node); err != nil {
			return nil, err
		}
		copied, err := io.Copy(spool, reader)
		if err != nil {
			return nil, damaged(err)
		}
		offset += copied
	}
}

func decompress(r io.Reader, magic []byte) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case bytes.HasPrefix(magic, []byte("BZh")):
		return bzip2.NewReader(r), nil
	case len(magic) == 0:
		return nil, io.ErrUnexpectedEOF
	default:
		return r, nil
	}
}

// linkTarget makes the target of a hard link, which starts at the archive's root, relative to the link.
func linkTarget(header *tar.Header) string {
	target := header.Linkname
	if header.Typeflag == tar.TypeLink && !path.IsAbs(target) {
		target = strings.Repeat("../", strings.Count(path.Clean(header.Name), "/")) + target
	}
	return strings.Clone(target[:min(len(target), maxPath)])
}

type meteredStream struct {
	stream io.Reader
	quota  quota
}

func (m *meteredStream) Read(p []byte) (int, error) { return m.quota.spend(m.stream.Read(p)) }
