package site

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

// Source is a directory of a site, on disk or on a web server.
type Source struct {
	dir string
	url *url.URL // nil on disk
}

// IsURL reports whether the user named a web address.
func IsURL(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// At returns the directory that the user named. It contacts nobody.
func At(text string) (Source, error) {
	if !IsURL(text) {
		return Source{dir: text}, nil
	}
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return Source{}, fault.Usagef("the site's URL is malformed") // and may hold a password
	}
	return Source{url: address}, nil
}

// Sub returns a directory below this one, or with ".." the one above.
func (s Source) Sub(name string) Source {
	if s.url != nil {
		return Source{url: s.url.JoinPath(name)}
	}
	return Source{dir: filepath.Join(s.dir, filepath.FromSlash(name))}
}

// Dir is the directory on disk, or "".
func (s Source) Dir() string { return s.dir }

// Split takes a source that names a file apart into its directory and that name.
func (s Source) Split() (Source, string) {
	if s.url != nil {
		return s.Sub(".."), path.Base(s.url.Path)
	}
	return Source{dir: filepath.Dir(s.dir)}, filepath.Base(s.dir)
}

// String leaves out a URL's credentials and query.
func (s Source) String() string {
	if s.url == nil {
		return s.dir
	}
	return (&url.URL{Scheme: s.url.Scheme, Host: s.url.Host, Path: s.url.Path}).String()
}

// open starts reading a file at an offset. The error matches fs.ErrNotExist if the site lacks it, and does not name it.
func (s Source) open(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	if s.url != nil {
		return openURL(ctx, s.Sub(name).url, offset)
	}
	path := s.Sub(name).dir
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, missing()
	case err == nil && !info.Mode().IsRegular():
		return nil, fault.Inputf("is no plain file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type missingError struct{}

func (missingError) Error() string { return "is missing" }
func (missingError) Unwrap() error { return fs.ErrNotExist }

func missing() error { return fault.Inputf("%w", missingError{}) }

// ReadAtMost returns a small file.
func (s Source) ReadAtMost(ctx context.Context, name string, limit int64) (data []byte, err error) {
	body, err := s.open(ctx, name, 0)
	if err == nil {
		defer body.Close()
		if data, err = io.ReadAll(io.LimitReader(body, limit+1)); err == nil && int64(len(data)) > limit {
			err = fault.Inputf("has more than %d bytes", limit)
		}
	}
	return data, fault.In(s.Sub(name).String(), err)
}

// Index reads the description of the version in this directory.
func (s Source) Index(ctx context.Context) (*Index, error) { return s.readIndex(ctx, IndexFile) }

// Channel reads a channel's file at the root of a site.
func (s Source) Channel(ctx context.Context, name string) (*Index, error) {
	if err := CheckChannel(name); err != nil {
		return nil, err
	}
	return s.readIndex(ctx, channelFile(name))
}

func (s Source) readIndex(ctx context.Context, name string) (*Index, error) {
	data, err := s.ReadAtMost(ctx, name, maxJSON)
	if err != nil {
		return nil, err
	}
	index, err := decodeIndex(data)
	return index, fault.In(s.Sub(name).String(), err)
}
