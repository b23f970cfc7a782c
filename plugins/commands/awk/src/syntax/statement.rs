//! Parsing statements.

use toolcell_command::Result;

use super::{
    ast::{
        Case, Comparison, Expr, ForIn, Loop, Lvalue, Print, Redirection, Statement, StatementKind,
    },
    parser::Parser,
    token::Token,
};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Statement> {
        let line = self.lexer.line;
        self.expect("{")?;
        let statements = self.statements()?;
        self.expect("}")?;
        Ok(Statement { line, kind: StatementKind::Block(statements) })
    }

    pub(super) fn end_statement(&mut self) -> Result<()> {
        if !self.is_at_end_of_statement() {
            return Err(self.expected("`;' or the end of the line"));
        }
        self.eat(";")?;
        self.skip_newlines()
    }

    fn is_at_end_of_statement(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End | Token::Symbol(";" | "}"))
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            self.skip_terminators()?;
            if let Token::End | Token::Symbol("}") | Token::Keyword("case" | "default") = self.token
            {
                return Ok(statements);
            }
            statements.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        self.skip_newlines()?;
        let line = self.lexer.line;
        let kind = self.nested(|parser| match parser.token {
            Token::Symbol("{") => Ok(parser.block()?.kind),
            Token::Symbol(";") => parser.advance().map(|_| StatementKind::Block(Vec::new())),
            Token::Keyword("if") => parser.if_chain(),
            Token::Keyword("while") => parser.while_loop(),
            Token::Keyword("do") => parser.do_loop(),
            Token::Keyword("for") => parser.for_loop(),
            Token::Keyword("switch") => parser.switch(),
            _ => {
                let statement = parser.simple_statement()?;
                parser.end_statement()?;
                Ok(statement.kind)
            }
        })?;
        self.skip_newlines()?;
        Ok(Statement { line, kind })
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        let line = self.lexer.line;
        let kind = if self.is_at("print") || self.is_at("printf") {
            StatementKind::Print(self.print()?)
        } else if self.eat("delete")? {
            StatementKind::Delete(self.variable_or_element()?)
        } else if self.eat("break")? {
            StatementKind::Break
        } else if self.eat("continue")? {
            StatementKind::Continue
        } else if self.eat("next")? {
            StatementKind::Next
        } else if self.eat("nextfile")? {
            StatementKind::NextFile
        } else if self.eat("exit")? {
            StatementKind::Exit(self.optional_expression()?)
        } else if self.eat("return")? {
            StatementKind::Return(self.optional_expression()?)
        } else {
            StatementKind::Expression(self.expression()?)
        };
        Ok(Statement { line, kind })
    }

    fn optional_expression(&mut self) -> Result<Option<Expr>> {
        if self.is_at_end_of_statement() { Ok(None) } else { self.expression().map(Some) }
    }

    fn print(&mut self) -> Result<Print> {
        let is_formatted = self.advance()? == Token::Keyword("printf");
        self.is_in_print = true;
        let mut arguments = Vec::new();
        if !self.is_at_end_of_statement() && !self.is_at(")") && self.redirection().is_none() {
            arguments = self.expression_list()?;
        }
        if let [Expr::Group(list)] = &mut arguments[..] {
            arguments = std::mem::take(list);
        }
        let mut redirection = None;
        if let Some(kind) = self.redirection() {
            self.advance()?;
            redirection = Some((kind, Box::new(self.concatenation()?)));
        }
        self.is_in_print = false;
        Ok(Print { is_formatted, arguments, redirection })
    }

    fn redirection(&self) -> Option<Redirection> {
        match self.token {
            Token::Compare(Comparison::Greater) => Some(Redirection::Write),
            Token::Symbol(">>") => Some(Redirection::Append),
            Token::Symbol("|") => Some(Redirection::Pipe),
            _ => None,
        }
    }

    /// Parses `KEYWORD (EXPRESSION)`.
    fn head(&mut self, keyword: &str) -> Result<Expr> {
        self.expect(keyword)?;
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    fn if_chain(&mut self) -> Result<StatementKind> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.head("if")?, self.statement()?));
            if !self.eat("else")? {
                return Ok(StatementKind::If(branches, None));
            }
            self.skip_newlines()?;
            if !self.is_at("if") {
                return Ok(StatementKind::If(branches, Some(Box::new(self.statement()?))));
            }
        }
    }

    fn while_loop(&mut self) -> Result<StatementKind> {
        let condition = Some(self.head("while")?);
        let body = self.statement()?;
        let parsed = Loop { start: None, condition, step: None, body, tests_first: true };
        Ok(StatementKind::Loop(Box::new(parsed)))
    }

    fn do_loop(&mut self) -> Result<StatementKind> {
        self.advance()?;
        let body = self.statement()?;
        let condition = Some(self.head("while")?);
        self.eat(";")?;
        let parsed = Loop { start: None, condition, step: None, body, tests_first: false };
        Ok(StatementKind::Loop(Box::new(parsed)))
    }

    fn for_loop(&mut self) -> Result<StatementKind> {
        self.advance()?;
        self.expect("(")?;
        let start = if self.is_at(";") { None } else { Some(self.simple_statement()?) };
        if self.is_at(")") {
            return self.for_in_loop(start.map(|start| start.kind));
        }
        self.expect(";")?;
        self.skip_newlines()?;
        let condition = self.optional_expression()?;
        self.expect(";")?;
        self.skip_newlines()?;
        let step = if self.is_at(")") { None } else { Some(self.simple_statement()?) };
        self.expect(")")?;
        let parsed = Loop { start, condition, step, body: self.statement()?, tests_first: true };
        Ok(StatementKind::Loop(Box::new(parsed)))
    }

    fn for_in_loop(&mut self, head: Option<StatementKind>) -> Result<StatementKind> {
        if let Some(StatementKind::Expression(Expr::In(subscripts, array))) = head
            && let Ok([Expr::Lvalue(variable @ Lvalue::Variable(_))]) =
                <[Expr; 1]>::try_from(subscripts)
        {
            self.advance()?;
            let body = self.statement()?;
            return Ok(StatementKind::ForIn(Box::new(ForIn { variable, array, body })));
        }
        Err(self.expected("`;'"))
    }

    fn switch(&mut self) -> Result<StatementKind> {
        let subject = self.head("switch")?;
        self.skip_newlines()?;
        self.expect("{")?;
        self.skip_newlines()?;
        let mut cases = Vec::new();
        while !self.eat("}")? {
            let label = if self.eat("default")? {
                None
            } else {
                self.expect("case")?;
                Some(self.concatenation()?)
            };
            self.expect(":")?;
            cases.push(Case { label, body: self.statements()? });
        }
        Ok(StatementKind::Switch(subject, cases))
    }
}
