package postfix_test

import (
	"fmt"
	"log"

	"github.com/fopack/fopack/postfix"
)

func Example() {
	entry, err := postfix.ParseEntry("Client-Windows-win64-Steam")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(entry.Postfix, entry.UpdateTarget())
	// Output: Steam Windows-win64
}
