package sqlite

import (
	"context"
	"database/sql"
	"sync"
)

// prepared runs a few fixed statements many times, and parses each only once: that takes
// longer than finding a row. The statements last as long as their pool or transaction.
type prepared struct {
	on interface {
		rowQuerier
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	known sync.Map
}

func (p *prepared) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.known.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	known, raced := p.known.LoadOrStore(query, statement)
	if raced {
		err = statement.Close()
	}
	return known.(*sql.Stmt), err
}

func (p *prepared) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	statement, err := p.statement(ctx, query)
	if err != nil {
		// Only database/sql can put the error in a Row.
		return p.on.QueryRowContext(ctx, query, args...)
	}
	return statement.QueryRowContext(ctx, args...)
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}
