package csvfile

import (
	"bytes"
	"encoding/csv"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func isHeader(row, _ []string) bool { return Column(row, "name") >= 0 }

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":      "name,points\nZoë,7.5\n",
		"semicolons": "sep=;\r\nname;points\r\nZoë;7,5\r\n",
		"tabs":       "name\tpoints\t\t\rZoë\t7.5\t\t",
		"a BOM":      "\ufeff\"name\",\"points\"\n\"Zoë\",\"7,5\"\n",
		"titles":     "The \"final\" grades; spring, 2027\n,\n\nName , Points\n,,\nZoë , 7.5\n \n",
		"two pages":  "name,points\nname,points\nZoë,7.5\n",
	} {
		table, err := read([]byte(text), isHeader)
		require.NoError(t, err, name)
		require.Len(t, table.Rows, 1, name)
		points, err := Number(table.Rows[0].Get(Column(table.Header, "points")))
		require.NoError(t, err, name)
		assert.Equal(t, []any{"Zoë", 7.5}, []any{table.Rows[0].Get(0), points}, name)
	}
}

func TestAFileThatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"name,points\nZoë,7,5\n":        "line 2 has 3 cells",
		"name,points\n\"Zoë,7\nBob,8\n": "line 2",
		"name,points\nZo\xeb,7\n":       "CSV UTF-8",
		"PK\x03\x04\x00\x00":            "CSV UTF-8",
		"who,points\n":                  "no header",
	} {
		_, err := read([]byte(text), isHeader)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNumber(t *testing.T) {
	for cell, want := range map[string]float64{"7": 7, "1,05E+01": 10.5, "7,50": 7.5, ".5": .5, "0,125": .125, "1,000.50": 1000.5, "1.000,50": 1000.5, "100.00000": 100} {
		got, err := Number(cell)
		require.NoError(t, err, cell)
		assert.InDelta(t, want, got, 0, cell)
	}
	for _, cell := range []string{"1,000", "1.000", "50%", "NaN", "Inf", "0x10", "1,2,3", ""} {
		_, err := Number(cell)
		assert.Error(t, err, cell)
	}
}

func TestNoCellBecomesAFormula(t *testing.T) {
	data := Format([][]string{{"=1+1", " @a", "-2+3", "a;=1", "-1.5", "-", "a-b"}})
	assert.Equal(t, "'=1+1,' @a,'-2+3,a;'=1,-1.5,-,a-b\n", string(data))
}

func TestATablePastALimitIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"50000 rows":    "name\n" + strings.Repeat("a\n", maxRows+1),
		"2000 columns":  "name" + strings.Repeat(",a", maxColumns),
		"4000000 cells": "name" + strings.Repeat(",a", 999) + strings.Repeat("\na", 4002),
		"cells":         "name\n" + strings.Repeat(";", maxCells+1),
	} {
		_, err := read([]byte(text), isHeader)
		assert.ErrorContains(t, err, want)
	}
	table, err := read([]byte("name"+strings.Repeat(",", 16383)+strings.Repeat("\na", maxRows)), isHeader)
	require.NoError(t, err, "a spreadsheet's empty columns do not count")
	assert.Len(t, table.Rows, maxRows)
}

func TestWhatIsWrittenReadsBackAfterASpreadsheetHasSavedIt(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		written := [][]string{{"name", "points"}}
		names := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("aë \",;\t|\n=+@<"))), 1, 5).Draw(t, "names")
		for _, name := range names {
			written = append(written, []string{name, "7.25"})
		}
		opened, err := csv.NewReader(bytes.NewReader(Format(written))).ReadAll()
		require.NoError(t, err)
		var saved bytes.Buffer
		writer := csv.NewWriter(rapid.SampledFrom(encodings).Draw(t, "encoding").NewEncoder().Writer(&saved))
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(separators)).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		require.NoError(t, writer.WriteAll(opened))

		table, err := read(saved.Bytes(), isHeader)
		require.NoError(t, err)
		require.Equal(t, writer.Comma, table.Separator)
		require.Len(t, table.Rows, len(names))
		for i, row := range table.Rows {
			require.Equal(t, Fold(names[i]), Fold(row.Get(0)))
			require.False(t, strings.HasPrefix(row.Cells[0], "="))
		}
	})
}
