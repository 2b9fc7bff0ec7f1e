package archive

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"strings"
)

const (
	// listingBytesPerEntry is a generous mean for an entry of a zip file's listing.
	listingBytesPerEntry = 256
	// listingSlack covers the search for the listing, and the reader's buffer.
	listingSlack  = 128 << 10
	encryptedFlag = 1
)

func (u *Unpacker) listZip(file Node, _ []byte) (nodes []Node, err error) {
	content, err := u.seekable(file)
	if err != nil {
		return nil, err
	}
	// The zip package holds the whole listing in memory before its entries can be counted.
	source := &meteredFile{content, &quota{int64(u.MaxEntries-u.entries)*listingBytesPerEntry + listingSlack, u.tooMany()}}
	reader, err := zip.NewReader(source, file.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	source.quota = nil

	for _, entry := range reader.File {
		// The zip package fails a read that goes beyond the declared size.
		node := Node{Name: entry.Name, Kind: kindOf(entry.Mode()), Size: int64(entry.UncompressedSize64), open: entry.Open}
		if strings.HasSuffix(entry.Name, `\`) {
			node.Kind = Folder
		}
		if entry.Flags&encryptedFlag != 0 {
			return nil, errors.New("it needs a password")
		}
		if nodes, err = u.addEntry(nodes, node); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// seekable opens a file on disk, or copies a packed one there.
func (u *Unpacker) seekable(file Node) (*os.File, error) {
	source, err := file.Open()
	if err != nil {
		return nil, err
	}
	if onDisk, ok := source.(*os.File); ok {
		u.files = append(u.files, onDisk)
		return onDisk, nil
	}
	defer source.Close()
	spool, err := u.tempFile()
	if err == nil {
		_, err = io.Copy(spool, source)
	}
	return spool, err
}

// meteredFile reads within a quota for as long as it has one.
type meteredFile struct {
	file  io.ReaderAt
	quota *quota
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.quota == nil {
		return m.file.ReadAt(p, offset)
	}
	return m.quota.spend(m.file.ReadAt(p, offset))
}
