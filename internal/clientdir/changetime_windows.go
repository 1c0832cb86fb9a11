package clientdir

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// changeTime returns when the file or its attributes last changed, in Unix nanoseconds, or zero.
func changeTime(file *os.File) int64 {
	var basic struct { // FILE_BASIC_INFO
		_       [3]int64
		changed windows.Filetime
		_       int64
	}
	buffer, size := (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))
	err := windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo, buffer, size)
	if err != nil || basic.changed == (windows.Filetime{}) { // FAT keeps no such time
		return 0
	}
	return basic.changed.Nanoseconds()
}
