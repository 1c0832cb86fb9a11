package pieces

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
)

// Key encrypts one piece, and only the indexes that use the piece have it.
//
// Whoever can read a release can read its blobs whole, and a reused blob also holds what was edited out since, which
// may be a secret. Without its key that stays unreadable, so no blob has to be sent again to leave it behind.
type Key [16]byte

// deriveKeys is repeatable, so that a broken upload can go on with the blobs that arrived. The keys depend on every
// byte of the release: with a key from its piece alone, whoever has the rest of the piece could try passwords on it.
func (x *Index) deriveKeys() {
	secret := sha256.Sum256(x.Encode())
	mac := hmac.New(sha256.New, secret[:])
	for i := range x.Pieces {
		mac.Reset()
		mac.Write(x.Pieces[i].Digest[:])
		x.Pieces[i].Key = Key(mac.Sum(nil))
	}
}

// Crypt turns the bytes from an offset in a piece into those that its blob holds, or back.
// It is AES-CTR, which can start anywhere. The counter starts at zero, since a key never meets other bytes.
func (k Key) Crypt(data []byte, offset int64) {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	block, _ := aes.NewCipher(k[:]) // which refuses only a key of another size
	stream := cipher.NewCTR(block, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	stream.XORKeyStream(data, data)
}
