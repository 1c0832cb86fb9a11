package msi

import (
	"slices"
	"strconv"
)

// Bits of a column's type. The low byte is its width.
const (
	typeText     = 0x0D00
	typeShort    = 0x0502
	typeNullable = 0x1000
	typeKey      = 0x2000
)

type column struct {
	name string
	bits int
}

func (c column) isText() bool   { return c.bits&typeText == typeText }
func (c column) isStream() bool { return c.bits&0x0C00 == 0x0800 }

// width is the size of a stored cell, given that of a reference into the string pool.
func (c column) width(refWidth int) int {
	switch {
	case c.isText():
		return refWidth
	case !c.isStream() && c.bits&0xFF == 4:
		return 4
	}
	return 2
}

// row holds cells as Windows Installer's text export does: numbers in decimal, and "" for null.
type row []string

type table struct {
	columns []column
	rows    []row
}

func (t *table) insert(cells ...string) { t.rows = append(t.rows, cells) }

// remove deletes the rows whose first cell is key.
func (t *table) remove(key string) {
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return r[0] == key })
}

// set changes a cell in the rows whose first cell is key.
func (t *table) set(key, columnName, value string) {
	at := slices.IndexFunc(t.columns, func(c column) bool { return c.name == columnName })
	for _, r := range t.rows {
		if r[0] == key {
			r[at] = value
		}
	}
}

type database struct {
	tables map[string]*table
	// pool lists the strings in the order they were read, which writing keeps.
	pool []string
}

// catalogTables returns the two tables that describe the others, without rows.
func catalogTables() (tables, columns *table) {
	return &table{columns: []column{{"Name", typeText | typeKey}}},
		&table{columns: []column{{"Table", typeText | typeKey}, {"Number", typeShort | typeKey}, {"Name", typeText}, {"Type", typeShort}}}
}

func (db *database) createTable(name string, columns ...column) {
	db.tables[name] = &table{columns: columns}
	db.tables["_Tables"].insert(name)
	for i, c := range columns {
		db.tables["_Columns"].insert(name, strconv.Itoa(i+1), c.name, strconv.Itoa(c.bits))
	}
}
