package store

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/farecap/farecap/models"
)

// The options are constant, and valid.
var recordDecoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// loggedRecord is a models.Record as the log stores it. The account is encoded apart, as only a tenant's last one is ever decoded.
type loggedRecord struct {
	_                 struct{} `cbor:",toarray"`
	TenantID, Version int64
	Account, Body     []byte
}

const loggedColumns = "tenant_id, version, account, body"

// encoder encodes one commit after another in the same memory. What it returns lasts until the next reset.
type encoder struct{ buffer bytes.Buffer }

func (e *encoder) reset() {
	const mostBytesKept = 1 << 20
	if e.buffer.Cap() > mostBytesKept {
		e.buffer = bytes.Buffer{}
	}
	e.buffer.Reset()
}

func encode[T any](e *encoder, value *T) ([]byte, error) {
	start := e.buffer.Len()
	err := cbor.MarshalToBuffer(value, &e.buffer)
	return e.buffer.Bytes()[start:], err
}

func (e *encoder) records(records []*models.Record) (logged []loggedRecord, size int, err error) {
	e.reset()
	logged = make([]loggedRecord, len(records))
	for index, record := range records {
		one := loggedRecord{TenantID: record.TenantID, Version: record.Version}
		if record.Account != nil {
			one.Account, err = encode(e, record.Account)
			if err != nil {
				return nil, 0, err
			}
		}
		one.Body, err = encode(e, &record.Rows)
		if err != nil {
			return nil, 0, err
		}
		logged[index] = one
	}
	return logged, e.buffer.Len(), nil
}

// tail is records that are in the log, and not yet in the tables.
type tail []loggedRecord

// scan adds a row of loggedColumns.
func (t *tail) scan(row Row) error {
	var one loggedRecord
	err := row.Scan(&one.TenantID, &one.Version, &one.Account, &one.Body)
	*t = append(*t, one)
	return err
}

// each decodes the records, tenant by tenant and in order. Only the last of a tenant's accounts is included.
func (t tail) each(use func(*models.Record) error) error {
	slices.SortFunc(t, func(a, b loggedRecord) int {
		return cmp.Or(cmp.Compare(a.TenantID, b.TenantID), cmp.Compare(a.Version, b.Version))
	})
	for index := range t {
		if next := index + 1; next < len(t) && t[next].TenantID == t[index].TenantID {
			if len(t[next].Account) == 0 {
				t[next].Account = t[index].Account
			}
			t[index].Account = nil
		}
		record, err := t[index].decode()
		if err != nil {
			return fmt.Errorf("read record %d of tenant %d in the ledger's log: %w", record.Version, record.TenantID, err)
		}
		t[index] = loggedRecord{} // Its bytes can be collected.
		if err = use(record); err != nil {
			return err
		}
	}
	return nil
}

func (l *loggedRecord) decode() (*models.Record, error) {
	record := &models.Record{TenantID: l.TenantID, Version: l.Version}
	if len(l.Account) > 0 {
		if err := recordDecoder.Unmarshal(l.Account, &record.Account); err != nil {
			return record, err
		}
		record.Account.Version = l.Version
	}
	return record, recordDecoder.Unmarshal(l.Body, &record.Rows)
}
