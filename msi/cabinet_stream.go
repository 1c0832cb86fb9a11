package msi

import (
	"encoding/binary"
	"io"

	"github.com/abemedia/go-cfb"
)

const (
	// cabinetSizeOffset is where a cabinet's header states its size.
	cabinetSizeOffset = 8
	// firstSector is where the first stream starts, unless it is below smallStream
	// bytes and shares sectors with the other small ones.
	firstSector = 512
	smallStream = 4096
)

// cabinetStream writes the cabinet as the container's first stream, and fills in
// the cabinet's size, which is known only at the end.
type cabinetStream struct {
	out  *cfb.StreamWriter
	head []byte // all that was written, while the stream is small
	size int
}

func newCabinetStream(container *cfb.Writer) (*cabinetStream, error) {
	out, err := container.CreateStream(streamName(cabinetName))
	return &cabinetStream{out: out}, err
}

func (s *cabinetStream) Write(p []byte) (int, error) {
	if s.size += len(p); s.size < smallStream {
		s.head = append(s.head, p...)
		return len(p), nil
	}
	if err := s.flushHead(); err != nil {
		return 0, err
	}
	return s.out.Write(p)
}

func (s *cabinetStream) flushHead() error {
	_, err := s.out.Write(s.head)
	s.head = nil
	return err
}

func (s *cabinetStream) close() error {
	if s.size < smallStream {
		binary.LittleEndian.PutUint32(s.head[cabinetSizeOffset:], uint32(s.size))
	}
	if err := s.flushHead(); err != nil {
		return err
	}
	return s.out.Close()
}

// patchSize mends a large cabinet's header, once the container is closed.
func (s *cabinetStream) patchSize(container io.WriterAt) error {
	if s.size < smallStream {
		return nil
	}
	_, err := container.WriteAt(binary.LittleEndian.AppendUint32(nil, uint32(s.size)), firstSector+cabinetSizeOffset)
	return err
}
