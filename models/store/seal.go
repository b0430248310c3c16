package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
)

// A backup ends with a mark and the SHA-256 of all before it. SQLite reads no further than its pages.
const (
	backupMark = "Farecap backup\n"
	sealSize   = int64(len(backupMark) + sha256.Size)
)

func sealOf(contents io.Reader) ([]byte, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, contents)
	return hash.Sum([]byte(backupMark)), err
}

func seal(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	ending, err := sealOf(file)
	if err == nil {
		_, err = file.Write(ending)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func checkSeal(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	want, err := sealOf(io.LimitReader(file, info.Size()-sealSize))
	if err != nil {
		return err
	}
	switch got, err := io.ReadAll(file); {
	case err != nil:
		return err
	case !bytes.HasPrefix(got, []byte(backupMark)):
		return errors.New("it was cut short, or farecap backup did not write it")
	case !bytes.Equal(got, want):
		return errors.New("it has changed since it was written")
	}
	return nil
}
