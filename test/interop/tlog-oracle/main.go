// Usage: tlog-oracle ARCHIVE VERIFIER_KEY PROOF...
// Checks an archive and proofs with Go's sumdb packages, which share no code with this project.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func expectValue[T any](value T, err error) T {
	check(err)
	return value
}

// directoryTiles is a tlog.TileReader. C2SP's paths are Go's without the tile height.
type directoryTiles string

func (directoryTiles) Height() int                     { return 8 }
func (directoryTiles) SaveTiles([]tlog.Tile, [][]byte) {}
func (directory directoryTiles) ReadTiles(tiles []tlog.Tile) (contents [][]byte, _ error) {
	for _, tile := range tiles {
		path := strings.NewReplacer("tile/8/data", "tile/entries", "tile/8", "tile").Replace(tile.Path())
		contents = append(contents, expectValue(os.ReadFile(filepath.Join(string(directory), path))))
	}
	return contents, nil
}

func openCheckpoint(signed []byte) (tree tlog.Tree) {
	text := expectValue(note.Open(signed, note.VerifierList(expectValue(note.NewVerifier(os.Args[2]))))).Text
	var origin, root string
	expectValue(fmt.Sscanf(text, "%s\n%d\n%s\n", &origin, &tree.N, &root))
	tree.Hash = expectValue(tlog.ParseHash(root))
	return tree
}

func checkEntryBundles(tiles directoryTiles, tree tlog.Tree) {
	for first := int64(0); first < tree.N; first += 256 {
		tile := tlog.Tile{H: 8, L: -1, N: first / 256, W: int(min(256, tree.N-first))}
		bundle := expectValue(tiles.ReadTiles([]tlog.Tile{tile}))[0]
		var indexes []int64
		for offset := 0; offset < tile.W; offset++ {
			indexes = append(indexes, tlog.StoredHashIndex(0, first+int64(offset)))
		}
		for _, expected := range expectValue(tlog.TileHashReader(tree, tiles).ReadHashes(indexes)) {
			end := 2 + int(bundle[0])<<8 + int(bundle[1])
			if tlog.RecordHash(bundle[2:end]) != expected {
				log.Fatalf("entry bundle %d does not match its tile", tile.N)
			}
			bundle = bundle[end:]
		}
	}
}

func checkProof(path string) {
	var proof struct {
		Receipt struct {
			Hash string `json:"receipt_hash"`
		}
		TlogProof string
	}
	check(json.Unmarshal(expectValue(os.ReadFile(path)), &proof))
	header, signed, _ := bytes.Cut([]byte(proof.TlogProof), []byte("\n\n"))
	var index int64
	expectValue(fmt.Sscanf(string(header), "c2sp.org/tlog-proof@v1\nindex %d", &index))
	var hashes tlog.RecordProof
	for _, line := range strings.Split(string(header), "\n")[2:] {
		hashes = append(hashes, expectValue(tlog.ParseHash(line)))
	}
	tree := openCheckpoint(signed)
	check(tlog.CheckRecord(hashes, tree.N, tree.Hash, index, tlog.RecordHash([]byte(proof.Receipt.Hash))))
}

func main() {
	tiles := directoryTiles(os.Args[1])
	newest := openCheckpoint(expectValue(os.ReadFile(filepath.Join(os.Args[1], "checkpoint"))))
	checkpointCount := 0
	for _, path := range expectValue(filepath.Glob(filepath.Join(os.Args[1], "checkpoints", "*[0-9]"))) {
		tree := openCheckpoint(expectValue(os.ReadFile(path)))
		checkEntryBundles(tiles, tree)
		proof := expectValue(tlog.ProveTree(newest.N, tree.N, tlog.TileHashReader(newest, tiles)))
		check(tlog.CheckTree(proof, newest.N, newest.Hash, tree.N, tree.Hash))
		checkpointCount++
	}
	for _, path := range os.Args[3:] {
		checkProof(path)
	}
	fmt.Printf("%d leaves, %d checkpoints, %d proofs\n", newest.N, checkpointCount, len(os.Args[3:]))
}
