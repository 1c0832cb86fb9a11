package msi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/abemedia/go-cfb"

	"github.com/fopack/fopack/internal/format/compound"
)

const (
	// longRefsFlag in the pool's header says that string references take three bytes.
	longRefsFlag = 1 << 31
	// maxCells bounds the strings of a database and the cells of a table, and so their memory.
	maxCells = 2 << 20
)

// databaseReader decodes tables on demand.
type databaseReader struct {
	container *cfb.Reader
	pool      []string // by reference; 0 is null
	refWidth  int
	schema    map[string][]column
}

func newDatabaseReader(installer io.ReaderAt, size int64) (*databaseReader, error) {
	container, err := compound.Open(installer, size)
	if err != nil {
		return nil, err
	}
	tables, columns := catalogTables()
	r := &databaseReader{container: container, schema: map[string][]column{"_Tables": tables.columns, "_Columns": columns.columns}}
	if err := r.readPool(); err != nil {
		return nil, err
	}
	columns, err = r.table("_Columns")
	if err != nil {
		return nil, err
	}
	for _, c := range columns.rows {
		if c[1] != strconv.Itoa(len(r.schema[c[0]])+1) {
			return nil, fmt.Errorf("the columns of table %q are out of order", c[0])
		}
		bits, _ := strconv.Atoi(c[3]) // a null type reads as a short integer
		r.schema[c[0]] = append(r.schema[c[0]], column{c[2], bits})
	}
	return r, nil
}

func (r *databaseReader) readPool() error {
	index, err := readTableStream(r.container, "_StringPool")
	if err != nil {
		return err
	}
	data, err := readTableStream(r.container, "_StringData")
	if err != nil {
		return err
	}
	errPool := errors.New("the string pool is damaged")
	if len(index) < 4 || len(index)%4 != 0 || len(index)/4 > maxCells {
		return errPool
	}
	header := binary.LittleEndian.Uint32(index)
	page, err := codePageByID(uint16(header))
	if err != nil {
		return err
	}
	r.refWidth = 2
	if header&longRefsFlag != 0 {
		r.refWidth = 3
	}
	decoder := page.NewDecoder()
	r.pool = make([]string, 1, len(index)/4)
	for index = index[4:]; len(index) > 0; index = index[4:] {
		length := uint32(binary.LittleEndian.Uint16(index))
		if uses := binary.LittleEndian.Uint16(index[2:]); length == 0 && uses != 0 && len(index) >= 8 {
			index = index[4:] // a string over 64 KiB keeps its length in the next slot
			length = binary.LittleEndian.Uint32(index)
		}
		if length > uint32(len(data)) {
			return errPool
		}
		text, err := decoder.Bytes(data[:length])
		if err != nil {
			return err
		}
		r.pool, data = append(r.pool, string(text)), data[length:]
	}
	return nil
}

// table decodes a table, which is stored one column after another.
func (r *databaseReader) table(name string) (*table, error) {
	t := &table{columns: r.schema[name]}
	if len(t.columns) == 0 {
		return nil, fmt.Errorf("the installer has no %s table", name)
	}
	data, err := readTableStream(r.container, name)
	if err != nil {
		return nil, err
	}
	rowWidth := 0
	for _, c := range t.columns {
		rowWidth += c.width(r.refWidth)
	}
	count := len(data) / rowWidth
	if len(data)%rowWidth != 0 || count*len(t.columns) > maxCells {
		return nil, fmt.Errorf("table %s is damaged", name)
	}
	for range count {
		t.rows = append(t.rows, make(row, len(t.columns)))
	}
	for at, c := range t.columns {
		width := c.width(r.refWidth)
		for _, cells := range t.rows {
			var stored [4]byte
			data = data[copy(stored[:width], data):]
			if cells[at], err = r.cell(c, binary.LittleEndian.Uint32(stored[:])); err != nil {
				return nil, fmt.Errorf("table %s: %w", name, err)
			}
		}
	}
	return t, nil
}

func (r *databaseReader) cell(c column, stored uint32) (string, error) {
	switch {
	case stored == 0:
		return "", nil
	case !c.isText():
		return strconv.FormatInt(int64(stored)-c.bias(), 10), nil
	case stored >= uint32(len(r.pool)):
		return "", fmt.Errorf("string %d is not in the pool", stored)
	}
	return r.pool[stored], nil
}

// bias is added to a stored number, so that 0 can stand for null.
func (c column) bias() int64 {
	if c.isStream() {
		return 0
	}
	return 1 << (8*c.width(0) - 1)
}

// query returns the named columns of a table. Tools leave out a table that would have no rows.
func (r *databaseReader) query(name string, columnNames ...string) ([]row, error) {
	if r.schema[name] == nil {
		return nil, nil
	}
	t, err := r.table(name)
	if err != nil {
		return nil, err
	}
	positions := map[string]int{}
	for at, c := range t.columns {
		positions[c.name] = at
	}
	selected := make([]row, len(t.rows))
	for _, columnName := range columnNames {
		at, found := positions[columnName]
		if !found {
			return nil, fmt.Errorf("table %s has no column %s", name, columnName)
		}
		for i, cells := range t.rows {
			selected[i] = append(selected[i], cells[at])
		}
	}
	return selected, nil
}

// readDatabase decodes every table of an installer.
func readDatabase(installer []byte) (*cfb.Reader, *database, error) {
	r, err := newDatabaseReader(bytes.NewReader(installer), int64(len(installer)))
	if err != nil {
		return nil, nil, err
	}
	db := &database{tables: map[string]*table{}, pool: r.pool[1:]}
	for name := range r.schema {
		if db.tables[name], err = r.table(name); err != nil {
			return nil, nil, err
		}
	}
	return r.container, db, nil
}
