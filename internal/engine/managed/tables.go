package managed

import "math/bits"

const maxReferences = 1 << 16

// Table numbers (ECMA-335, II.22).
const (
	moduleTable        = 0x00
	typeRefTable       = 0x01
	typeDefTable       = 0x02
	fieldTable         = 0x04
	methodTable        = 0x06
	paramTable         = 0x08
	interfaceImplTable = 0x09
	memberRefTable     = 0x0a
	declSecurityTable  = 0x0e
	standAloneSigTable = 0x11
	eventTable         = 0x14
	propertyTable      = 0x17
	moduleRefTable     = 0x1a
	typeSpecTable      = 0x1b
	assemblyTable      = 0x20
	assemblyRefTable   = 0x23
	fileTable          = 0x26
	exportedTypeTable  = 0x27
	resourceTable      = 0x28
	genericParamTable  = 0x2a
	methodSpecTable    = 0x2b
	constraintTable    = 0x2c
	noTable            = 0x3f // an unused tag of a coded index
)

// tableSizes holds what the widths of columns depend on.
type tableSizes struct {
	wideHeaps int64
	rows      [64]int64
}

// A column gives its width in bytes.
type column func(*tableSizes) int64

func fixed(width int64) column { return func(*tableSizes) int64 { return width } }

func stringIndex(t *tableSizes) int64 { return 2 << (t.wideHeaps & 1) }
func guidIndex(t *tableSizes) int64   { return 2 << (t.wideHeaps >> 1 & 1) }
func blobIndex(t *tableSizes) int64   { return 2 << (t.wideHeaps >> 2 & 1) }

// rowIn is a row number in one of the tables, tagged with which.
func rowIn(tables ...int) column {
	return func(t *tableSizes) int64 {
		tagBits := bits.Len(uint(len(tables) - 1))
		for _, table := range tables {
			if t.rows[table] >= 1<<(16-tagBits) {
				return 4
			}
		}
		return 2
	}
}

func (t *tableSizes) width(columns ...column) (total int64) {
	for _, c := range columns {
		total += c(t)
	}
	return total
}

// offsetOf is where a table starts, counted from the first.
func (t *tableSizes) offsetOf(table int) (offset int64) {
	for earlier, columns := range schema()[:table] {
		offset += t.rows[earlier] * t.width(columns...)
	}
	return offset
}

// schema lists the columns of every table up to AssemblyRef.
func schema() [][]column {
	typeDefOrRef := rowIn(typeDefTable, typeRefTable, typeSpecTable)
	methodDefOrRef := rowIn(methodTable, memberRefTable)
	hasAttribute := rowIn(methodTable, fieldTable, typeRefTable, typeDefTable, paramTable, interfaceImplTable,
		memberRefTable, moduleTable, declSecurityTable, propertyTable, eventTable, standAloneSigTable, moduleRefTable,
		typeSpecTable, assemblyTable, assemblyRefTable, fileTable, exportedTypeTable, resourceTable,
		genericParamTable, constraintTable, methodSpecTable)
	return [][]column{
		moduleTable:        {fixed(2), stringIndex, guidIndex, guidIndex, guidIndex},
		typeRefTable:       {rowIn(moduleTable, moduleRefTable, assemblyRefTable, typeRefTable), stringIndex, stringIndex},
		typeDefTable:       {fixed(4), stringIndex, stringIndex, typeDefOrRef, rowIn(fieldTable), rowIn(methodTable)},
		0x03:               {rowIn(fieldTable)}, // FieldPtr
		fieldTable:         {fixed(2), stringIndex, blobIndex},
		0x05:               {rowIn(methodTable)}, // MethodPtr
		methodTable:        {fixed(8), stringIndex, blobIndex, rowIn(paramTable)},
		0x07:               {rowIn(paramTable)}, // ParamPtr
		paramTable:         {fixed(4), stringIndex},
		interfaceImplTable: {rowIn(typeDefTable), typeDefOrRef},
		memberRefTable:     {rowIn(typeDefTable, typeRefTable, moduleRefTable, methodTable, typeSpecTable), stringIndex, blobIndex},
		0x0b:               {fixed(2), rowIn(fieldTable, paramTable, propertyTable), blobIndex},                      // Constant
		0x0c:               {hasAttribute, rowIn(noTable, noTable, methodTable, memberRefTable, noTable), blobIndex}, // CustomAttribute
		0x0d:               {rowIn(fieldTable, paramTable), blobIndex},                                               // FieldMarshal
		declSecurityTable:  {fixed(2), rowIn(typeDefTable, methodTable, assemblyTable), blobIndex},
		0x0f:               {fixed(6), rowIn(typeDefTable)}, // ClassLayout
		0x10:               {fixed(4), rowIn(fieldTable)},   // FieldLayout
		standAloneSigTable: {blobIndex},
		0x12:               {rowIn(typeDefTable), rowIn(eventTable)}, // EventMap
		0x13:               {rowIn(eventTable)},                      // EventPtr
		eventTable:         {fixed(2), stringIndex, typeDefOrRef},
		0x15:               {rowIn(typeDefTable), rowIn(propertyTable)}, // PropertyMap
		0x16:               {rowIn(propertyTable)},                      // PropertyPtr
		propertyTable:      {fixed(2), stringIndex, blobIndex},
		0x18:               {fixed(2), rowIn(methodTable), rowIn(eventTable, propertyTable)}, // MethodSemantics
		0x19:               {rowIn(typeDefTable), methodDefOrRef, methodDefOrRef},            // MethodImpl
		moduleRefTable:     {stringIndex},
		typeSpecTable:      {blobIndex},
		0x1c:               {fixed(2), rowIn(fieldTable, methodTable), stringIndex, rowIn(moduleRefTable)}, // ImplMap
		0x1d:               {fixed(4), rowIn(fieldTable)},                                                  // FieldRVA
		0x1e:               {fixed(8)},                                                                     // EncLog
		0x1f:               {fixed(4)},                                                                     // EncMap
		assemblyTable:      {fixed(16), blobIndex, stringIndex, stringIndex},
		0x21:               {fixed(4)},  // AssemblyProcessor
		0x22:               {fixed(12)}, // AssemblyOS
		assemblyRefTable:   {fixed(12), blobIndex, stringIndex, stringIndex, blobIndex},
	}
}
